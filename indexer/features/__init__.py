"""What is computed for each picture, one feature a file. Nothing here imports the store, FAISS or SQLAlchemy."""
