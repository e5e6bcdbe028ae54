"""The parts of bench.guests that run as root in the guest, beside product.zip and the timing program."""
