// In Spark's package, to wait for its listener bus before reading the sizes of blocks.
package org.apache.spark

import org.apache.spark.storage.StorageLevel

/** Spark's side of levels.ts. Arguments: records, partitions, runs, level names. Prints a JSON line a level. */
object Levels {
  def timed[T](action: => T): (T, Double) = {
    val start = System.nanoTime()
    (action, (System.nanoTime() - start) / 1e6)
  }

  def main(args: Array[String]): Unit = {
    val Array(records, partitions, runs) = args.take(3).map(_.toInt)
    val conf = new SparkConf().setAppName("levels").registerKryoClasses(Array(classOf[(Int, String)]))
    val sc = new SparkContext(conf)
    for (level <- args.drop(3)) {
      val results = (1 to runs).map { _ =>
        val rdd = sc.range(0, records, 1, partitions)
          .map(i => (i.toInt, "user" + i * 48271 % 1000003))
          .persist(StorageLevel.fromString(level))
        val (_, write) = timed(rdd.count())
        val scans = (1 to 2).map(_ => timed(rdd.aggregate(0L)((sum, p) => sum + p._1 % 7 + p._2.last, _ + _)))
        sc.listenerBus.waitUntilEmpty()
        val bytes = sc.getRDDStorageInfo.filter(_.id == rdd.id).map(info => info.memSize + info.diskSize).sum
        rdd.unpersist(blocking = true)
        (write, scans.map(_._2).min, bytes, scans.head._1)
      }
      val (_, _, bytes, checksum) = results.last
      val (write, scan) = (results.map(_._1).min, results.map(_._2).min)
      println(s"""{"level":"$level","write":$write,"scan":$scan,"bytes":$bytes,"checksum":$checksum}""")
    }
    sc.stop()
  }
}
