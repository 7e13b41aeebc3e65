from nirstream.cli.group import ModuleGroup

command = ModuleGroup(
    "nirstream.cli.model",
    ["show", "import", "recalibrate", "shadow", "transfer", "activate", "rollback", "save"],
    help="Describe, import, repair and switch models.",
)
