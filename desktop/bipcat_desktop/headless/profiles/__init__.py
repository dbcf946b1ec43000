"""`bipcat profile`: looking after what has been learned."""

from bipcat.command import new_app
from bipcat_desktop.headless.profiles import moving, showing, trimming

app = new_app("Show, move, trim and delete profiles.")
app.command("list")(showing.list_profiles)
app.command()(showing.show)
app.command()(moving.export)
app.command("import")(moving.import_profile)
app.command()(moving.export_log)
app.command()(moving.import_log)
app.command()(showing.glossary)
app.command()(trimming.forget)
app.command()(trimming.rollback)
app.command()(trimming.undo_retraining)
app.command()(trimming.delete)
