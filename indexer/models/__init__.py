"""The pretrained networks: their names, their weights, and what is asked of them in torch."""
