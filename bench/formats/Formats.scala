import org.apache.hadoop.fs.Path
import org.apache.spark.sql.{Encoders, SparkSession}

case class Order(id: Int, customer: String, city: String, cents: Int, note: String)

/** The workload of workload.ts. Arguments: a folder, the number of runs, then format=records for each format. */
object Formats {
  val Cities = Array("Lisbon", "Oslo", "Nairobi", "Quito", "Hanoi", "Perth", "Tunis")

  def orderAt(id: Long): Order = {
    val mixed = (id * 48271 % 2147483647).toInt
    val note = (if (id % 16 == 0) "fragile, leave with parcel " else "leave at the door with parcel ") + mixed
    Order(id.toInt, "customer-" + mixed % 100000, Cities(mixed % 7), mixed % 50000, note)
  }

  def lineAt(id: Long): String =
    s"$id GET /articles/${id * 48271 % 2147483647} 200 Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox"

  def amount(order: Order): Long = order.cents.toLong + order.note.length

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    import spark.implicits._
    val sc = spark.sparkContext
    val path = new Path(args(0), "spark")

    // Text and object files are RDD formats. The others exist only for datasets, which are given their schema.
    def write(format: String, count: Long): Unit = format match {
      case "text" => sc.range(0, count).map(lineAt).saveAsTextFile(path.toString)
      case "object" => sc.range(0, count).map(orderAt).saveAsObjectFile(path.toString)
      case _ =>
        spark.range(count).as[Long].map(orderAt).write.option("header", true)
          .format(format.stripSuffix("Lines")).save(path.toString)
    }
    def read(format: String): Long = format match {
      case "text" => sc.textFile(path.toString).map(_.length.toLong).reduce(_ + _)
      case "object" => sc.objectFile[Order](path.toString).map(amount).reduce(_ + _)
      case _ =>
        spark.read.schema(Encoders.product[Order].schema).option("header", true)
          .format(format.stripSuffix("Lines")).load(path.toString).as[Order].map(amount).reduce(_ + _)
    }

    for (Array(format, count) <- args.drop(2).map(_.split("="))) {
      val runs = for (_ <- 1 to args(1).toInt) yield {
        val start = System.nanoTime()
        write(format, count.toLong)
        val middle = System.nanoTime()
        val checksum = read(format)
        val end = System.nanoTime()
        path.getFileSystem(sc.hadoopConfiguration).delete(path, true)
        ((middle - start) / 1e6, (end - middle) / 1e6, checksum)
      }
      val (writing, reading) = (runs.map(_._1).min, runs.map(_._2).min)
      println(s"""{"format":"$format","write":$writing,"read":$reading,"checksum":${runs.last._3}}""")
    }
    spark.stop()
  }
}
