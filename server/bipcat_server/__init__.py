"""The server: models, decoding, learning and the log. It knows segments, never documents."""

import os

# Both libraries report to their makers by default. ONNX Runtime begins to as it is imported, before any call could
# switch it off, so this must come first.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
