import java.lang.management.ManagementFactory

import com.sun.management.OperatingSystemMXBean
import org.apache.spark.{SparkConf, SparkContext}

/** What job.ts gives Kindling's jobs. */
class Setup(val sc: SparkContext, val data: String, scale: Double) {
  def size(count: Int): Int = math.max(1, math.round(count * scale)).toInt
  def range(count: Long) = sc.range(0, count, 1, Peer.Parts)
}

/** Spark's side of the race. Arguments: set, data folder, scale, runs, job names. Prints a JSON line a run. */
object Peer {
  val Parts = 8

  def mix(i: Long, modulus: Int): Int = ((i * 48271 % 2147483647) % modulus).toInt

  def draw(i: Long, field: Int, limit: Int): Int = {
    var hash = i.toInt * 0x9e3779b1 + field * 0x7feb352d
    hash = (hash ^ hash >>> 16) * 0x85ebca6b
    hash = (hash ^ hash >>> 13) * 0xc2b2ae35
    ((hash ^ hash >>> 16) >>> 1) % limit
  }

  def main(args: Array[String]): Unit = {
    val Array(set, data, scale, runs) = args.take(4)
    val sc = new SparkContext(new SparkConf().setAppName("race").registerKryoClasses(Applications.Records))
    val setup = new Setup(sc, data, scale.toDouble)
    val jobs = if (set == "core") Core.jobs(setup) else Applications.jobs(setup)
    val system = ManagementFactory.getPlatformMXBean(classOf[OperatingSystemMXBean])
    for (name <- args.drop(4); _ <- 1 to runs.toInt) {
      val (start, cpuStart) = (System.nanoTime(), system.getProcessCpuTime)
      val value = jobs(name)()
      val (millis, cpuMillis) = ((System.nanoTime() - start) / 1e6, (system.getProcessCpuTime - cpuStart) / 1e6)
      println(s"""{"name":"$name","value":$value,"millis":$millis,"cpuMillis":$cpuMillis}""")
    }
    sc.stop()
  }
}
