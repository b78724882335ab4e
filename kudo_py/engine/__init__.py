"""Pure decisions: parameters, which plan, which steps next, status and health.

Nothing here does I/O or reads a clock. Frozen state goes in and frozen state comes out.
"""
