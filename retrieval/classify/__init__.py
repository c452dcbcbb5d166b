"""Classifiers trained from a few labels: linear, CARR, PCA-SVM and the shallow CNN."""
