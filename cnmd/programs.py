"""The programs' entry points: what a program sets for its process, and a library must not."""

import os


def limit_blas_threads() -> None:
    """BLAS reads this when NumPy is first imported. Its threads compete with the control loop."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def daemon() -> None:
    limit_blas_threads()
    from cnmd.daemon.main import main

    main()


def ctl() -> None:
    limit_blas_threads()
    from cnmd.ctl.main import main

    main()


def mock() -> None:
    limit_blas_threads()
    from cnmd.mock.__main__ import main

    main()
