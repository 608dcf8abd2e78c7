"""The errors that reach a user as a message instead of a traceback."""


class WinnowError(Exception):
    """Something that the user can mend. The message names the place and the cure."""


class InfrastructureError(WinnowError):
    """One attempt could not be run or judged, through no fault of the agent."""
