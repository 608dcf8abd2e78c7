#!/bin/sh
# Make a base image for the Docker sandbox with debootstrap, where no image can be pulled.
# Run as root: sh scripts/import_base_image.sh [NAME [MIRROR]], then set sandbox.base_image to NAME.
set -eu
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase \
    --include=bzip2,lsof,openssh-client,openssh-server,procps,psmisc,python3,xz-utils \
    bookworm "$root" ${2:+"$2"}
tar -cC "$root" --exclude=./var/cache/apt --exclude=./usr/share/doc . |
    docker import - "${1:-winnow-base}"
