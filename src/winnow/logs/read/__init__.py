"""From the files of other training tools to winnow's episodes."""
