"""Commands that run for a while: `demo`, `serve`, `worker` and `rehearse`."""

from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.base.start_up import loading_libraries
from app.base.words import COMMAND_LINE
from jodlab.cli.options import Data
from jodlab.cli.terminal import say
from jodlab.feedback import progress_bar

if TYPE_CHECKING:
    from app.base.site import Site
    from app.studies.records import StoredStudy

commands = typer.Typer()
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
SIMULATED_PARTICIPANTS = 12
SIMULATED_CARELESS = 0.25


def _print_links(site: "Site", url: str) -> None:
    from app.base.accounts import first_admin, sign_in_path
    from app.studies.members import studies_of
    from app.studies.records import links_of

    url = (site.settings.public_url or url).rstrip("/")
    with site.database.write() as connection:
        admin = first_admin(connection)
        lines = [
            f"Participants: {links_of(s, url)[0]}" for s in studies_of(connection, admin) if s.state == "open"
        ]
        if admin.password_hash is None:
            lines.append(f"Admin sign-in (works once): {url}{sign_in_path(connection, admin)}")
        else:
            lines.append(f"Admin: {url}/admin")
    print("\n".join(lines), flush=True)
    say(f"Data is kept in {site.settings.data}. Press Ctrl+C to stop.")


def _ensure_demo(site: "Site") -> "StoredStudy":
    from tempfile import TemporaryDirectory

    from app.base.errors import NotFound
    from app.management.lifecycle import create_study
    from app.studies.records import find_study

    with suppress(NotFound), site.database.read() as connection:
        return find_study(connection, "demo")

    from app.demo.build import write_demo

    say("Building the demo. Its earlier ratings are simulated.")
    with TemporaryDirectory() as folder, progress_bar("Reading images") as progress:
        return create_study(site, write_demo(Path(folder)), Path(folder), COMMAND_LINE, progress, opened=True)


def _simulate(site: "Site", study: "StoredStudy", link: str) -> None:
    from app.base.errors import Refusal
    from app.rehearsal.crowd import Rehearsal, rehearse
    from app.results.freshness import wait_for_fit

    stored: list[str] = []
    try:
        with progress_bar("Simulated participants") as progress:
            rehearse(
                link,
                Rehearsal(SIMULATED_PARTICIPANTS, at_once=6, careless=SIMULATED_CARELESS),
                stored.append,
                progress,
            )
        wait_for_fit(site, study, "simulated", most_s=60)
    except Refusal as error:
        say(f"The simulation stopped: {error}")
    else:
        print(f"Simulation finished: {len(stored)} simulated judgments are stored and scaled.", flush=True)


@commands.command()
def demo(
    data: Data = None,
    port: Port = 8000,
    browser: Annotated[bool, typer.Option(help="Open the participant's link.")] = True,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Let simulated participants take part, some careless.")
    ] = False,
) -> None:
    """Build a study of three datasets, SDR and HDR, and serve it."""
    import threading
    import webbrowser

    with loading_libraries():
        from app.base.logs import start_logging
        from app.base.site import open_site
        from app.web.serving import Address, serve
        from app.worker.main import worker_process

    start_logging()
    address = Address(port=port)
    with address.listen() as listener, open_site(data) as site, worker_process(site.settings):
        study = _ensure_demo(site)
        link = f"{address.url(listener)}/s/demo"
        _print_links(site, address.url(listener))
        if browser:
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        if simulate:
            threading.Thread(target=_simulate, args=[site, study, link], daemon=True).start()
        serve(site, address, listener)


@commands.command("serve")
def serve_command(
    data: Data = None,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Port = 8000,
    worker: Annotated[bool, typer.Option(help="Run a worker too.")] = True,
    tls_certificate: Annotated[
        Path | None, typer.Option(help="A PEM file. HDR on a network needs TLS.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its private key, if in another file.")] = None,
) -> None:
    """Serve every study in the data folder."""
    with loading_libraries():
        from app.base.logs import start_logging
        from app.base.site import open_site
        from app.web.serving import Address, serve
        from app.worker.main import worker_process

    start_logging()
    address = Address(host, port, tls_certificate, tls_key)
    with address.listen() as listener, open_site(data) as site, ExitStack() as stack:
        if worker:
            stack.enter_context(worker_process(site.settings))
        _print_links(site, address.url(listener))
        serve(site, address, listener)


@commands.command("worker")
def worker_command(data: Data = None) -> None:
    """Run fits, imports and reports for the servers that share this database and data folder."""
    from app.base.settings import load_settings
    from app.worker.main import work

    say("The worker is starting. Press Ctrl+C to stop.")
    work(load_settings(data))


@commands.command("rehearse")
def rehearse_command(
    url: Annotated[str, typer.Argument(metavar="URL", help="A study's link, or its preview link.")],
    participants: Annotated[int, typer.Option(min=1, max=100_000)] = 10,
    acks: Annotated[
        Path | None, typer.Option(help="Append each acknowledged trial's id to this file.")
    ] = None,
    at_once: Annotated[int, typer.Option(min=1, help="How many take part at the same time.")] = 10,
    careless: Annotated[
        float, typer.Option(min=0, max=1, help="The share who guess or keep to one side.")
    ] = 0,
    think: Annotated[float, typer.Option(min=0, help="Mean seconds before each answer.")] = 0,
    images: Annotated[
        bool, typer.Option(help="Fetch and judge the images; otherwise answer at random.")
    ] = True,
    patience: Annotated[float, typer.Option(min=0, help="Seconds to keep trying a server that fails.")] = 60,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Let simulated participants take a study. Their answers are marked, and kept apart from real ones."""
    from app.rehearsal.crowd import Rehearsal, rehearse

    stored: list[str] = []
    with ExitStack() as stack:
        file = stack.enter_context(acks.open("a", encoding="ascii")) if acks else None

        def on_stored(trial: str) -> None:
            stored.append(trial)
            if file:
                print(trial, file=file, flush=True)

        rehearsal = Rehearsal(participants, at_once, careless, think, images, patience, seed)
        played = rehearse(
            url, rehearsal, on_stored, stack.enter_context(progress_bar("Simulated participants"))
        )
    outcomes = ", ".join(
        f"{count} {outcome}" for outcome, count in Counter(one.outcome for one in played).items()
    )
    print(f"{len(stored)} simulated answers were acknowledged. Sessions: {outcomes}.")
