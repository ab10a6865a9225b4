"""What the methods that rank mean scans share: the baselines, mahalanobis and dnn-knn."""
