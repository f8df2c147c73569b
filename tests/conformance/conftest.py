"""Runs the programs that $KERNMILL and $FAULTY_KERNMILL name, as a user would."""

import os
import subprocess

import numpy as np
import pytest


class Program:
    def __init__(self, variable, folder):
        self.path, self.folder = os.environ[variable], folder

    def __call__(self, *words, status=0, **options):
        command = [self.path, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, **options)
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def need(self, query):
        if self("list", query, status=None).returncode != 0:
            assert os.environ.get("FULL_CATALOG") != "1", query
            pytest.skip(f"the catalog lacks {query}")

    def refusal(self, *words):
        """Bad input gets one line, status 2 and no other output."""
        done = self(*words, status=2)
        assert done.stdout == ""
        assert done.stderr.count("\n") == 1
        return done.stderr

    def compute(self, query, problem, output, *options, **inputs):
        self.need(query)
        files = []
        for name, array in inputs.items():
            np.save(self.folder / f"{name}.npy", array)
            files += ["-i", f"{name}={name}.npy"]
        self("run", query, problem, *files, "-o", f"{output}=result.npy", *options)
        return np.load(self.folder / "result.npy")


@pytest.fixture
def kernmill(tmp_path):
    return Program("KERNMILL", tmp_path)


@pytest.fixture
def faulty(tmp_path):
    return Program("FAULTY_KERNMILL", tmp_path)
