"""Networks: features in, logits and values out."""
