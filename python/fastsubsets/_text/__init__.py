"""Results as text, in the forms that R prints."""
