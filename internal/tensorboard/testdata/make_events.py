"""Write scalars.tfevents with TensorBoard's own code, for the Go test to match byte for byte."""

from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter


def scalars(wall_time: float, step: int, values: dict[str, float]) -> Event:
    summary = Summary(value=[Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()])
    return Event(wall_time=wall_time, step=step, summary=summary)


def main() -> None:
    events = [
        Event(wall_time=1700000000, file_version="brain.Event:2"),
        scalars(1700000000.5, 0, {"loss": 9.7}),
        scalars(1700000060, 1_000_000, {"loss": 0, "speed/clips": 412.5, "τ": -1}),
    ]
    with Path(__file__).with_name("scalars.tfevents").open("wb") as file:
        for event in events:
            RecordWriter(file).write(event.SerializeToString())


if __name__ == "__main__":
    main()
