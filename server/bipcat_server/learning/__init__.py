"""What a profile learns, and how: memory, adapter, critic and BIP-NMT."""
