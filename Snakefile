from snakemake.utils import min_version

min_version("9.27")

from trialflow.workflow import acquisition, hooks, overview, preparing, rules as jobs

# Reading this file only plans. The steps that start a real run are in trialflow.workflow.starting.
# A job on a compute node parses this file again, but needs only its own spec.
RUN, ACQUISITION = hooks.Hooks(workflow), ["false"]
if workflow.is_main_process and workflow.modifier.namespace:
    RUN.attach(preparing.plan_module(config))
elif workflow.is_main_process and acquisition.is_asked_for():
    ACQUISITION = acquisition.command(
        workflow.overwrite_configfiles,
        workflow.config_settings.config_args,
    )
elif workflow.is_main_process:
    RUN.attach(
        preparing.plan_run(
            workflow.overwrite_configfiles,
            workflow.config_settings.config,
        )
    )


include: "workflow/rules/job.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/evolve.smk"
include: "workflow/rules/trials.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/maze.smk"
include: "workflow/rules/choices.smk"
include: "workflow/rules/gather.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"


onsuccess:
    overview.conclude(RUN.receipts())


onerror:
    overview.conclude(RUN.receipts())


rule all:
    """Make every record and report of the experiment."""
    default_target: True
    input:
        receipts=lambda wildcards: RUN.receipts(),
        shown=lambda wildcards: [report(**file) for file in RUN.report_files()],
    message:
        "the whole experiment"
