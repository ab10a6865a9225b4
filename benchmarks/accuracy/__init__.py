"""The accuracy of a method and its peers on the public surveys."""
