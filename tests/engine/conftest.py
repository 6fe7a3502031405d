from tests.engine.sparks import session

__all__ = ["session"]
