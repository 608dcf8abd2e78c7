# The Docker sandbox's image. `sandbox.base_image` sets BASE. One that already has sshd and python3
# is built on with no network; scripts/import_base_image.sh makes such an image.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN [ -x /usr/sbin/sshd ] && [ -x /usr/bin/python3 ] || { \
        apt-get update && apt-get install --yes --no-install-recommends \
            bzip2 lsof openssh-client openssh-server procps psmisc python3 xz-utils \
        && rm -rf /var/lib/apt/lists; }

# The key opens only the peers of one episode, on a network that nothing else is on.
RUN sed -i '/^[^:]*:[^:]*:1000:/d' /etc/passwd /etc/group \
    && echo 'ops:x:1000:1000::/home/ops:/bin/bash' >> /etc/passwd \
    && echo 'ops:x:1000:' >> /etc/group \
    && printf '#!/bin/sh\nexec "$@"\n' > /usr/local/bin/sudo && chmod 755 /usr/local/bin/sudo \
    && ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/key && chown 1000 /etc/ssh/key \
    && printf '%s\n' 'IdentityFile /etc/ssh/key' 'StrictHostKeyChecking no' 'BatchMode yes' \
        'UserKnownHostsFile /dev/null' 'LogLevel ERROR' 'KexAlgorithms curve25519-sha256' \
        > /etc/ssh/ssh_config \
    && printf '%s\n' 'HostKey /etc/ssh/key' 'AuthorizedKeysFile /etc/ssh/key.pub' 'StrictModes no' \
        'PasswordAuthentication no' 'DisableForwarding yes' 'PidFile none' \
        'SetEnv LC_ALL=C TZ=UTC' 'Subsystem sftp internal-sftp' > /etc/ssh/sshd_config

ENV PATH=/usr/local/bin:/usr/bin:/bin LC_ALL=C TZ=UTC
