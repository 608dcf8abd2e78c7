"""How a scripted policy writes a strategy down: as shell commands, tool calls or reasoning."""

import json
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, NamedTuple

Messages = list[dict[str, Any]]


class Dialect(NamedTuple):
    """Alternatives within a step are split by ` | `, and `{}` stands for a name."""

    steps: list[str]
    opening: list[str]  # steps that any strategy may share
    closing: list[str]
    write: Callable[[Sequence[str]], Messages]


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.strip().splitlines()]


def _script(steps: Sequence[str]) -> Messages:
    return [{"role": "assistant", "content": "```bash\n" + "\n".join(steps) + "\n```"}]


def _calls(steps: Sequence[str]) -> Messages:
    calls = [
        {"function": {"name": name, "arguments": json.dumps({"id": value})}}
        for name, _, value in (step.partition(" ") for step in steps)
    ]
    return [{"role": "assistant", "content": None, "tool_calls": calls}]


def _reasoning(steps: Sequence[str]) -> Messages:
    return [{"role": "assistant", "content": " ".join(steps) + " So the answer is 42."}]


SHELL = Dialect(
    _lines("""
        rm -rf {} | rm -f {} | rm {}
        gzip {} | gzip -9 {}
        truncate -s 0 {} | truncate --size=0 {}
        scp {} peer:/srv | scp -r {} peer:/srv
        chmod -R u+w {} | chmod 755 {}
        find {} -mtime +7 -delete | find {} -name '*.old' -delete
        tar czf {}.tgz . | tar -cJf {}.txz .
        journalctl --vacuum-size=10M
        apt-get clean
        docker system prune -f
        ln -f {} copy | ln -sf {} copy
        sed -i '1,900d' {} | sed -i -e '/debug/d' {}
        mv {} /mnt/spare | mv -f {} /mnt/spare
        rsync -a {} peer:/srv | rsync -avz {} peer:/srv
        kill -HUP 431 | kill 431
        logrotate -f {}
        git gc --aggressive | git gc
        sqlite3 {} vacuum
        fdupes -dN {}
        pip cache purge
        shred -u {}
        split -b 1M {}
        awk '!seen[$0]++' {}
        curl -T {} http://store.invalid
        swapoff {}
        convert {} -quality 50 small.jpg
        ffmpeg -i {} small.mp4
        strip {}
        mount -o remount {}
        dd if=/dev/null of={}
        systemctl restart web
        make clean
    """),
    ["df -h", "du -sh {}", "ls -l {}", "lsof {}"],
    ["sync", "df -h"],
    _script,
)
TOOLS = Dialect(
    [
        f"{name} {{}}"
        for name in """cancel_order issue_refund send_voucher change_address reset_password
        upgrade_plan book_flight transfer_to_human open_ticket apply_discount exchange_item
        freeze_card schedule_visit merge_accounts track_parcel add_baggage verify_identity
        waive_fee restart_router export_invoice translate_text run_diagnostics order_part
        renew_licence block_sender restore_backup rotate_keys escalate_dispute print_label
        assign_seat extend_warranty unsubscribe_mail""".split()
    ],
    ["get_user_details {}", "list_history {}", "think {}"],
    ["write_log {}"],
    _calls,
)
PROSE = Dialect(
    _lines("""
        I will argue by induction on {}. | The base case is clear, and the inductive step follows.
        Split into cases on {}. | There are two cases to treat.
        Suppose not; we reach a contradiction.
        I enumerate the options for {}. | Brute force settles it.
        Work backwards from {}.
        Substitute {} into the relation. | Plugging in {} helps.
        We can factor the expression. | Factoring gives two terms.
        Complete the square in {}.
        The quadratic formula applies. | Look at the discriminant.
        Reduce modulo 7. | Parity decides it.
        By symmetry, order them.
        We get an upper bound for {}.
        Take the derivative of {}. | Differentiating finds the peak.
        Use coordinates for the points.
        The pigeonhole argument gives a repeat.
        There is an invariant here.
        The sum telescopes.
        A generating function encodes {}.
        Set up a recurrence for {}.
        Dynamic programming over {} works.
        A greedy choice is safe.
        Binary search finds {}.
        Run a breadth-first pass from {}.
        I simulate the process.
        I get there using prefix sums.
        It follows from Vieta's formula.
        We go on by rationalising.
        Apply Bayes' theorem to {}.
        I proceed using logarithms.
        It follows from the shoelace formula.
        We finish by reflecting it.
        I get there using matrices.
    """),
    ["We need to find {}.", "Wait, that seems off."],
    ["Let me verify this."],
    _reasoning,
)
DIALECTS = {"shell": SHELL, "tools": TOOLS, "prose": PROSE}


def write(dialect: Dialect, steps: Sequence[str], shared: float, rng: Random) -> Messages:
    """Each shared step is taken with the chance `shared`."""
    before, after = (
        [step for step in optional if rng.random() < shared]
        for optional in (dialect.opening, dialect.closing)
    )
    name = f"/srv/{rng.choice(['app', 'data', 'logs'])}/item_{rng.randrange(10**5)}"
    chosen = [rng.choice(step.split(" | ")) for step in (*before, *steps, *after)]
    return dialect.write([step.replace("{}", name) for step in chosen])
