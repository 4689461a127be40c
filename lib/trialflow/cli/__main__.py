from trialflow.cli import app

app(prog_name="trialflow")
