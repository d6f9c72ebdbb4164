"""One run in many processes, on torch.distributed. Each plays its own games; the leader alone keeps the folder."""
