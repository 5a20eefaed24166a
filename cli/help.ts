/** What `--help` prints. */
export const HELP = `Kindling: Spark's RDD engine for Deno.

Usage:
  kindling submit [options] SCRIPT [args]     Runs a script with these options
  kindling compare [options] SCRIPT [args]    Runs a script under each shuffle manager, and prints a table
  kindling executor --join FILE               Adds this machine to a standalone driver
  kindling --help | --version

From a clone, "kindling" is "deno run -A cli.ts".

Options of submit and compare (what the script sets in code wins):
  --master MASTER            local[N], local[*], local-cluster[N], standalone, k8s or slurm
  --name NAME                The application's name
  --default-parallelism N    Partitions, where none are given
  --shuffle NAME             hash, hash-consolidated, sort, bypass or auto
  --executor-memory SIZE     The budget past which an executor spills, such as 512m
  --num-executors N          Executors of a cluster
  --local-dir DIR            Where shuffles and spills go
  --ui                       Serves the status pages
  --report FILE              Saves the status pages as one HTML file
  --OPTION VALUE             Any other option of SparkContext, such as --max-task-failures 1
  --conf KEY=VALUE           A Spark key, such as spark.default.parallelism=10, or an option, such as ui.port=4050
  --properties-file FILE     Such keys, one a line, as in spark-defaults.conf
  --deno FLAG                A flag for "deno run". The script has this command's permissions, unless these grant any

Options of compare:
  --shuffle NAME|MODULE      A manager to compare, or a module that exports one; repeat it. All built-in ones by default
  --runs N                   Timed runs of each manager (3)
  --warmups N                Untimed runs at the start (1)
  --json                     Prints JSON instead of a table

Options of executor:
  --join FILE                The file that the driver wrote, or - for standard input
  --cores N                  Executor threads (one a core)
  --host ADDRESS             This machine's address, as the others reach it`;
