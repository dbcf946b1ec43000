"""The translator's side: documents, the editor and the headless commands."""
