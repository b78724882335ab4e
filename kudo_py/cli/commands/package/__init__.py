"""`kudo package`, with a module for each of its commands."""

import click

from kudo_py.cli.commands.package import (
    add,
    create,
    importing,
    listing,
    new,
    push,
    render,
    schema,
    verify,
)


@click.group()
def package() -> None:
    """Work on a package, with no cluster."""


package.add_command(new.new)
package.add_command(add.add)
package.add_command(importing.importing)
package.add_command(listing.listing)
package.add_command(create.create)
package.add_command(push.push)
package.add_command(render.render)
package.add_command(schema.schema)
package.add_command(verify.verify)
