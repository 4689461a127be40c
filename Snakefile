from snakemake.utils import min_version

min_version("9.27")

from trialflow.workflow import acquisition, preparing, rules as jobs

# A job on a compute node parses this file again, but needs only its own frozen spec.
RECEIPTS, ACQUISITION = [], ["false"]
if workflow.is_main_process and workflow.modifier.namespace:
    RECEIPTS = preparing.prepare_module(config, workflow.output_settings.dryrun)
elif workflow.is_main_process and acquisition.is_asked_for():
    ACQUISITION = acquisition.command(
        workflow.overwrite_configfiles,
        workflow.config_settings.config_args,
    )
elif workflow.is_main_process:
    RECEIPTS = preparing.prepare(
        workflow.overwrite_configfiles,
        workflow.config_settings.config,
        workflow.output_settings.dryrun,
    )


include: "workflow/rules/simulate.smk"
include: "workflow/rules/evolve.smk"
include: "workflow/rules/trials.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/maze.smk"
include: "workflow/rules/gather.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"


wildcard_constraints:
    job="[0-9a-f]+",


rule all:
    """Make every record and report of the experiment."""
    default_target: True
    input:
        receipts=RECEIPTS,
