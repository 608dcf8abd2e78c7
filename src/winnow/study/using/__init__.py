"""Using what a study has stored: reading its episodes, and exporting or talking to its models."""
