"""The Qt editor. `app.run` starts it."""
