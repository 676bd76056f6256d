"""Fit a line to the rows in a folder of .npy files, on any number of processes, with checkpoints."""

import argparse
import itertools
import sys
from pathlib import Path

import torch
import torch.distributed as dist

from opdex import DataNode, fn, pipeline_def
from opdex.plugin.pytorch import GenericIterator


@pipeline_def(batch_size=4, num_threads=1)
def rows(folder: Path, rank: int, world_size: int) -> DataNode:
    row = fn.readers.numpy(file_root=folder, num_shards=world_size, shard_id=rank, random_shuffle=True, name="train")
    return row + fn.random.normal(row, stddev=0.01)


def train(data: Path, checkpoint: Path, epochs: int, stop_after: int | None) -> None:
    rank, world_size = dist.get_rank(), dist.get_world_size()
    pipe = rows(data, rank, world_size, seed=rank)
    loader = GenericIterator(pipe, ["row"], reader_name="train", extras=["index", "is_padding"])
    torch.manual_seed(0)
    line = torch.nn.Linear(1, 1)
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        line.load_state_dict(saved["model"])
        loader.load_state_dict(saved["loader"])
    model = torch.nn.parallel.DistributedDataParallel(line)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2)

    steps = itertools.count(1)
    for epoch in range(loader.epoch, epochs):
        loader.set_epoch(epoch)
        for (batch,) in loader:
            real = ~batch["is_padding"]
            x, y = batch["row"].chunk(2, dim=1)
            # Dividing by the full batch size gives a sample in a short batch the same weight as any other.
            loss = (model(x) - y)[real].square().sum() / loader.batch_size
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            sys.stdout.write(f"epoch {epoch} rank {rank} samples {batch['index'][real].tolist()}\n")
            sys.stdout.flush()
            if rank == 0:
                unfinished = checkpoint.with_suffix(".tmp")
                torch.save({"model": line.state_dict(), "loader": loader.state_dict()}, unfinished)
                unfinished.replace(checkpoint)
            if next(steps) == stop_after:
                return


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of files that each hold [x, y] as float32")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--stop-after", type=int, metavar="STEPS")
    dist.init_process_group("gloo")
    train(**vars(parser.parse_args()))
    dist.barrier()
    dist.destroy_process_group()
