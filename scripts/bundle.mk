# The Makefile of a bundle.
export PYTHON ?= python3
DATA ?= data

.PHONY: gpu-test gpu-bench

gpu-test:
	HEADWAY_TEST_GPU=1 bin/tensor-tests --gtest_filter='Gpu*'

gpu-bench:
	$(PYTHON) bench/gpu.py $(DATA)
