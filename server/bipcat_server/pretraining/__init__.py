"""Training the paper's LSTM from nothing, on a file of pairs."""
