"""Networks and descriptors. Nothing here imports the store, FAISS or SQLAlchemy."""
