"""How a service starts Fold: by its interpreter, wherever the commands were installed."""

from fold.gateway.cli.main import gateway

if __name__ == "__main__":
    gateway()
