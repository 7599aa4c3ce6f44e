#!/bin/sh
#SBATCH --time=00:10:00
# One trial as a Slurm job. It starts in the trial's folder, where sonde looks for result.json.
set -eu
python3 "$SONDE_START_FOLDER/fermenter.py" "$@" >result.part
mv result.part result.json
