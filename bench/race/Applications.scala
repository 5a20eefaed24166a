import java.util.Locale

import org.apache.spark.{HashPartitioner, Partitioner}
import org.apache.spark.mllib.rdd.MLPairRDDFunctions.fromPairRDD

import Peer.{Parts, draw}

case class Hit(address: String, time: Long, path: String, status: Int)
case class Visit(time: Long, path: String)
case class LineItem(order: Int, quantity: Int, cents: Int, discount: Int, flag: String, status: String, shipDay: Int)
case class Totals(quantity: Long, net: Long, count: Long)
case class Customer(id: Int, name: String, segment: String)
case class Order(id: Int, customer: Int, day: Int)
case class OpenOrder(id: Int, day: Int, name: String)
case class View(country: String, page: String, user: String)
case class Payment(cents: Int, country: String)
case class Sample(label: Double, features: Array[Double])

class BySensor extends Partitioner {
  def numPartitions: Int = Parts
  def getPartition(key: Any): Int = key.asInstanceOf[(Int, Long)]._1 % Parts
}

/** The twins of applications.ts. */
object Applications {
  /** The classes that are shuffled. Kryo would otherwise write a class's name with each record. */
  val Records: Array[Class[_]] = Array(
    classOf[Visit], classOf[LineItem], classOf[Totals], classOf[Customer], classOf[Order], classOf[OpenOrder],
    classOf[View], classOf[Payment], (0, 0L).getClass)

  val Request = """^(\S+) \S+ \S+ \[(\d+)\] "\S+ (\S+) [^"]*" (\d+) \d+$""".r
  val Countries = Array("BR", "CN", "DE", "FR", "IN", "JP", "NG", "US")
  val Segments = Array("AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY")
  val Flags = Array("A", "N", "R")
  val Statuses = Array("F", "O")
  val Features = 10

  def lineItem(i: Long) = LineItem((i >> 2).toInt, 1 + draw(i, 1, 50), 100 + draw(i, 2, 10000), draw(i, 3, 11),
    Flags(draw(i, 4, 3)), Statuses(draw(i, 5, 2)), draw(i, 6, 2500))

  def jobs(setup: Setup): Map[String, () => Long] = {
    import setup._
    Map(
      "sessions" -> { () =>
        sc.textFile(s"$data/access.log", Parts)
          .map { case Request(address, time, path, status) => Hit(address, time.toLong, path, status.toInt) }
          .filter(_.status < 400).map(hit => (hit.address, Visit(hit.time, hit.path)))
          .groupByKey(Parts).map { case (_, visits) =>
            val hits = visits.toArray.sortBy(_.time)
            val sessions = hits.indices.count(i => i == 0 || hits(i).time - hits(i - 1).time > 1800)
            sessions * 1000L + hits.map(_.path).distinct.length
          }.reduce(_ + _)
      },
      "inverted-index" -> { () =>
        sc.textFile(s"$data/articles.txt", Parts).flatMap { line =>
          val Array(id, text) = line.split("\t")
          text.split(" ").distinct.map((_, id.toInt))
        }.groupByKey(Parts).mapValues(_.toArray.sorted)
          .map { case (word, ids) => word.length.toLong * ids.length + ids(ids.length / 2) }.reduce(_ + _)
      },
      "bigrams" -> { () =>
        sc.textFile(s"$data/articles.txt", Parts).flatMap { line =>
          val words = line.split("\t")(1).toLowerCase(Locale.ROOT).split(" ")
          (1 until words.length).map(i => s"${words(i - 1)} ${words(i)}")
        }.map((_, 1)).reduceByKey(_ + _, Parts).map(_.swap).top(1000)
          .map { case (n, bigram) => bigram.charAt(0).toLong * n }.sum
      },
      "pricing" -> { () =>
        range(size(30000000)).map(lineItem).filter(_.shipDay <= 2400)
          .map(item => ((item.flag, item.status), Totals(item.quantity, item.cents * (100 - item.discount), 1)))
          .reduceByKey((a, b) => Totals(a.quantity + b.quantity, a.net + b.net, a.count + b.count), Parts).collect()
          .map { case ((flag, _), Totals(quantity, net, count)) => flag.charAt(0) * count + quantity + net }.sum
      },
      "shipping" -> { () =>
        val (customerCount, orderCount) = (size(150000), size(1500000))
        val customers = range(customerCount).map(id => Customer(id.toInt, s"Customer $id", Segments(id.toInt % 5)))
          .filter(_.segment == "BUILDING").keyBy(_.id)
        val orders = range(orderCount).map(id => Order(id.toInt, draw(id, 7, customerCount), draw(id, 8, 2500)))
          .filter(_.day < 1250).keyBy(_.customer)
          .join(customers, Parts).map { case (_, (order, customer)) => (order.id, (order.day, customer.name)) }
        range(orderCount * 4L).map(lineItem).filter(_.shipDay > 1250).keyBy(_.order).join(orders, Parts)
          .map { case (id, (item, (day, name))) => (OpenOrder(id, day, name), item.cents * (100L - item.discount)) }
          .reduceByKey(_ + _, Parts).top(100)(Ordering.by { case (order, revenue) => (revenue, order.id) })
          .map { case (order, revenue) => revenue + order.day + order.name.length }.sum
      },
      "top-pages" -> { () =>
        val users = size(100000)
        range(size(1500000)).map { i =>
          val user = draw(i, 1, users)
          View(Countries(user % 8), s"/wiki/${draw(i, 2, 1 + draw(i, 3, 200))}", s"user-$user")
        }.distinct(Parts).map(view => ((view.country, view.page), 1L)).reduceByKey(_ + _, Parts)
          .map { case ((country, page), visitors) => (country, (page, visitors)) }
          .topByKey(10)(Ordering.by(_._2))
          .map(_._2.zipWithIndex.map { case ((_, visitors), rank) => visitors * (rank + 1) }.sum).reduce(_ + _)
      },
      "secondary-sort" -> { () =>
        val (count, sensors) = (size(2500000), size(10000))
        range(count).map(i => ((draw(i, 1, sensors), draw(i, 2, 100000).toLong * count + i), draw(i, 3, 500)))
          .repartitionAndSortWithinPartitions(new BySensor).mapPartitions { readings =>
            var lastSensor = -1; var lastValue = 0; var moved = 0L
            for (((sensor, _), value) <- readings) {
              if (sensor == lastSensor) moved += math.abs(value - lastValue)
              lastSensor = sensor; lastValue = value
            }
            Iterator(moved)
          }.reduce(_ + _)
      },
      "components" -> { () =>
        val vertices = size(40000)
        val edges = range(2L * vertices).flatMap { i =>
          val from = draw(i, 1, vertices)
          val to = from - from % 20 + draw(i, 2, 20)
          Seq((from, to), (to, from))
        }.partitionBy(new HashPartitioner(Parts)).cache()
        var labels = edges.reduceByKey(_ min _).cache()
        var total = Long.MaxValue; var changed = true
        while (changed) {
          val previous = labels
          labels = edges.join(previous).values.union(previous).reduceByKey(_ min _, Parts).cache()
          val sum = labels.values.map(_.toLong).reduce(_ + _)
          changed = sum < total; total = sum
          previous.unpersist(true)
        }
        labels.unpersist(true); edges.unpersist(true)
        total
      },
      "reconcile" -> { () =>
        def payments(source: Int) = range(size(1500000)).filter(draw(_, source, 50) > 0).map { i =>
          val cents = draw(i, 4, 100000) + (if (draw(i, source + 4, 100) == 0) 1 else 0)
          (s"PAY-${draw(i, 3, 10000)}-$i", Payment(cents, Countries(i.toInt % 8)))
        }
        payments(1).fullOuterJoin(payments(2), Parts).values.map {
          case (None, _) => "not booked"
          case (_, None) => "not received"
          case (Some(ours), Some(theirs)) => if (ours.cents == theirs.cents) "matched" else "different"
        }.countByValue().iterator.map { case (outcome, n) => outcome.length * n }.sum
      },
      "regression" -> { () =>
        val count = size(1000000)
        val samples = range(count).map { i =>
          val features = Array.tabulate(Features)(d => draw(i, d, 2001) / 1000.0 - 1)
          Sample(if (features(0) - 2 * features(1) + draw(i, Features, 100) / 100.0 > 0.5) 1 else 0, features)
        }.cache()
        var weights = new Array[Double](Features)
        for (_ <- 1 to 20) {
          val current = weights
          val gradient = samples.treeAggregate(new Array[Double](Features))((sum, sample) => {
            var margin = 0.0; var d = 0
            while (d < Features) { margin += current(d) * sample.features(d); d += 1 }
            val error = 1 / (1 + math.exp(-margin)) - sample.label
            d = 0
            while (d < Features) { sum(d) += error * sample.features(d); d += 1 }
            sum
          }, (a, b) => Array.tabulate(Features)(d => a(d) + b(d)))
          weights = Array.tabulate(Features)(d => current(d) - gradient(d) / count)
        }
        samples.unpersist(true)
        math.round(1e6 * weights.map(math.abs).sum)
      },
    )
  }
}
