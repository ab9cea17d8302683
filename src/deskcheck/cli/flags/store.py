"""The commands that query a store and look after it."""

from deskcheck.cli.flags.common import Command, declare_split


def declare(command: Command) -> None:
    sub = command("sql", "query the store")
    sub.add_argument("query", help='such as "FROM accuracy"; "SHOW TABLES" lists the views')
    sub.add_argument("--format", choices=["table", "csv", "json"], default="table")

    sub = command("export", "write a view or a query as a file, or questions as a data set")
    sub.add_argument("source", metavar="VIEW_OR_QUERY", help="such as accuracy, or questions")
    sub.add_argument("--out", metavar="PATH", help="default: standard output")
    sub.add_argument(
        "--format",
        choices=["parquet", "csv", "jsonl", "markdown", "latex", "dataset"],
        help="default: by the ending of --out, or else csv",
    )
    sub.add_argument("--run", metavar="ID", help="default: all runs; for questions, the latest")
    sub.add_argument("--verbatim", action="store_true", help="leave formulas in CSV as they are")
    declare_split(sub)

    sub = command("rm", "remove a run, and whatever no other run uses")
    sub.add_argument("run", metavar="RUN", help="its id, or a beginning that names just one")
    sub.add_argument("--yes", "-y", action="store_true", help="do not ask, even at a terminal")
    sub.add_argument("--dry-run", action="store_true", help="say what would be removed, and stop")

    sub = command("merge", "add another store's runs and answers to this one")
    sub.add_argument("source", metavar="STORE", help="a folder or s3:// URL, which is only read")
    sub.add_argument("--dry-run", action="store_true", help="say what would be added, and stop")
