"""`kudo package schema`."""

from pathlib import Path

import click

from kudo_py.cli.arguments import options
from kudo_py.cli.output.text import say, warn
from kudo_py.packages.authoring import editor_schemas
from kudo_py.packages.authoring.editing import find_package_folder
from kudo_py.packages.authoring.editor_schemas import MODELS, schema_text
from kudo_py.packages.files.folder import Folder


@click.command()
@options.global_options
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@click.option(
    "--print",
    "printed",
    type=click.Choice(list(MODELS)),
    help="Print the schema of that file, and write nothing.",
)
def schema(folder: Path | None, printed: str | None) -> None:
    """Let editors complete and check a package's files.

    It writes the JSON Schemas of operator.yaml and params.yaml to FOLDER/.kudo, and starts each
    of the two with a comment that names its schema. Run it again after upgrading kudo. FOLDER is
    by default the current one, or its one subfolder that is a package.
    """
    if printed and folder:
        raise click.UsageError("The schemas are the same for every package. Leave out FOLDER.")
    if printed:
        click.echo(schema_text(printed), nl=False)
        return
    package = Folder.at(folder or find_package_folder())
    files = [package.main_file("operator")]
    # A flavour need not have one.
    files += [package.main_file("params")] if any(package.root.glob("params.y*ml")) else []
    named = {path: editor_schemas.modeline_schema(package, path) for path in files}
    for path in editor_schemas.write_schemas(package.root):
        say(f"Wrote {path}")
    for path, present in named.items():
        ours = editor_schemas.schema_path(path.stem)
        if present is None:
            editor_schemas.add_modeline(path)
            say(f"Named the schema on the first line of {path}")
        elif Path(present) != Path(ours):
            warn(f"{path} names the schema {present}. To use this one, change that to {ours}")
