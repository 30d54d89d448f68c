"""The JSON Schemas and the reference page, made from the code that reads those formats."""
