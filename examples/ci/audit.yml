# A GitHub Actions workflow that audits a kernel on every push. Copy it to .github/workflows/, set the repository
# variable SRAUDIT_REPOSITORY to sraudit's git URL, and change the last two commands to build and name your kernel.
name: Audit stochastic rounding
on: [push, pull_request]

jobs:
  audit:
    runs-on: ubuntu-24.04
    env:
      SRAUDIT_REPOSITORY: ${{ vars.SRAUDIT_REPOSITORY }}
    steps:
      - uses: actions/checkout@v7
      - name: Build sraudit
        run: git clone "$SRAUDIT_REPOSITORY" .sraudit
      - run: .sraudit/scripts/quickstart
      - name: Build the kernel
        run: cc -O2 -shared -fPIC cast.c -o libcast.so
      - name: Audit it
        run: .sraudit/build/bin/sraudit audit ./libcast.so:to_bf16 --from binary32 --to bfloat16 --random bits:16 --json audit.json
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: audit
          path: audit.json
