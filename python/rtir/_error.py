class Error(Exception):
    """rt refused something. The message is its diagnostics, as the tools draw them."""

    __module__ = "rtir"

    def __init__(self, text: str, code: str) -> None:
        super().__init__(text, code)
        #: The code of the first diagnostic, such as `run::input`.
        self.code = code

    def __str__(self) -> str:
        return str(self.args[0])
