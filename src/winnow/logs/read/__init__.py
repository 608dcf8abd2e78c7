"""Read the files of other training tools as winnow's episodes."""
