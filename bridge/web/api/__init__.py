"""The intake, and questions and actions over HTTP."""
