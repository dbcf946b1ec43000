"""The server: models, decoding, learning and the log. It knows segments, never documents."""
