name: fairlane
description: Compares a pull request to a Kafka client with its base, and fails if it is slower.

inputs:
  library:
    description: The library that the repository holds, as `fairlane clients` names it.
    required: true
  path:
    description: The folder that it is checked out in.
    default: .
  base:
    description: The commit to compare with.
    default: ${{ github.event.pull_request.base.sha }}
  study:
    description: A study with a gate, and with clients named `base` and `change`.
    default: pull-request
  budget:
    description: The most time for measuring.
    default: 8m

outputs:
  results:
    description: The run's folder, with report.html.
    value: ${{ runner.temp }}/fairlane/run

runs:
  using: composite
  steps:
    - uses: actions/cache/restore@v4
      id: restored
      with:
        path: ${{ runner.temp }}/fairlane/cache
        key: fairlane-${{ runner.os }}-${{ runner.arch }}-${{ inputs.library }}-${{ inputs.base }}
    - name: Build
      shell: bash
      run: sh "$GITHUB_ACTION_PATH/scripts/pull-request.sh" build
      env:
        LIBRARY: ${{ inputs.library }}
        CHECKOUT: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        STUDY: ${{ inputs.study }}
    # Before the verdict, so that a pull request that fails keeps its builds too.
    - uses: actions/cache/save@v4
      if: steps.restored.outputs.cache-hit != 'true'
      with:
        path: ${{ runner.temp }}/fairlane/cache
        key: ${{ steps.restored.outputs.cache-primary-key }}
    - name: Compare
      shell: bash
      run: sh "$GITHUB_ACTION_PATH/scripts/pull-request.sh" compare
      env:
        LIBRARY: ${{ inputs.library }}
        CHECKOUT: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        STUDY: ${{ inputs.study }}
        BUDGET: ${{ inputs.budget }}
