kernmill_add_kernels(odd_block_kernels MANIFEST odd_blocks.lua CLI odd_blocks)
kernmill_shell_tests(reshaped.sh)
