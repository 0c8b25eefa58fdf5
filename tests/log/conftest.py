from tests.support.work import fresh_work

__all__ = ["fresh_work"]
