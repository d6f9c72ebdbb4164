"""A Hugging Face model in this process. It needs the extra `local`."""
