"""Qt widgets. They show typed results and emit intents; they compute nothing."""
